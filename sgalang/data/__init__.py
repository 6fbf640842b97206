"""Users' tables: data, sites and experts' answers."""
