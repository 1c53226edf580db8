-- The distinct words of the estate. A search looks its prefixes up here.
CREATE VIRTUAL TABLE word_terms USING fts5vocab (words, row);
