"""Files that are read over HTTP."""
