"""The participant's window and tray icon."""
