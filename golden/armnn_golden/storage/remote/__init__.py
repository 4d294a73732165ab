"""Sharing a store through a folder, SFTP, S3 or HTTP. A board's bundle leaves this out."""
