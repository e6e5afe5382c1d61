"""Planning, caching and running an analysis."""
