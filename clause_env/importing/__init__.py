"""Reading users' own graphs and documents."""
