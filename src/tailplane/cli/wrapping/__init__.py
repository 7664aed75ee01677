"""`tailplane run`. Until the command has failed, only the standard library is loaded."""
