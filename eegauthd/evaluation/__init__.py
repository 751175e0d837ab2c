"""The measurement protocols and their report."""
