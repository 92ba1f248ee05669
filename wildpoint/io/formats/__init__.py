"""Other tools' logs.

A reader is two functions, listed in `recognition`: one recognises a file, and one returns it as a
DataFrame with the event table's columns, indexed by the file's line numbers. Its events may keep
the tool's own names, and it leaves out the participant if the log names none.
"""
