"""What users set. It needs only pydantic, so that a stored study opens quickly."""
