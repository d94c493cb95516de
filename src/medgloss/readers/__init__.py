"""Files in, frames out: documents, terminologies and labels."""
