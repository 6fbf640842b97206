"""The further figures that a full report shows, and the choice of what to go into."""
