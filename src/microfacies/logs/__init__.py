"""A run's answers by depth, and the files that a log is written as."""
