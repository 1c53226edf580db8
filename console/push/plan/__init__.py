"""Works out what a push would do. It only reads."""
