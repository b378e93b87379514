"""Labelled data sets, metrics and reports."""
