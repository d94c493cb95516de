"""Downloading public terminologies and documents."""
