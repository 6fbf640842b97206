"""What further observations and case studies would teach, and which are worth their cost."""
