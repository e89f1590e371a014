"""Figures and pages, made from stores alone."""
