"""The workflow: planning what is out of date, one function a rule, and the summary."""
