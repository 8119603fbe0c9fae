"""Dermoscopy photos in, a table of named features out."""
