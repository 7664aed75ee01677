"""Given the runs so far, the next experiments or the verdict. It runs nothing, so a proof can resume anywhere."""
