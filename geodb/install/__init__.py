"""What geodb sets up on this machine: the embedded server and ExifTool."""
