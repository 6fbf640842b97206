"""Answers side by side: sites, populations, views and revisions."""
