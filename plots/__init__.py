"""Draws lanewise's results as figures and one HTML page. It computes no result itself."""
