"""Collecting a study: the researcher's server, and the participant's client."""
