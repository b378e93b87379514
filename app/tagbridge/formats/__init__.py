"""Readers and writers for images, catalogues and XMP."""
