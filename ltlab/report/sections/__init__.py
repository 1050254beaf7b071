"""The report's sections. Each is a function from a study's results to blocks."""
