"""A rehearsal: trying what tabops relies on, on throwaway data sources in a real Tableau."""
