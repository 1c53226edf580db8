"""Works out the findings that need both permissions and row filters. Nothing here does I/O."""
