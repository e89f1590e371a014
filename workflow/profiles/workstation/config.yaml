cores: all
scheduler: greedy
keep-going: true
# A job that was killed runs once more, with twice the memory set aside.
retries: 1
# The workflow keeps its own record of what is up to date.
drop-metadata: true
