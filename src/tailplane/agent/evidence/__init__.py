"""What an agent may cite, and the checks on what it does cite."""
