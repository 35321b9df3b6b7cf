"""What lies on disk: model folders, run folders, and the safe reading and writing of files."""
