"""Parsing a column as ids, numbers or times."""
