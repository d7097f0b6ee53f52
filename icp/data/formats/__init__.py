"""Reading the kinds of file that data comes in: archives, arrays, tables and trees of images."""
