"""Tables that others have published, to be laid over a spectrum."""
