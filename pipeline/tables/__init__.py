"""Users' tables of molecules: reading them, and working out what their columns mean."""
