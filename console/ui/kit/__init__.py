"""Parts of the console that know nothing of Tableau."""
