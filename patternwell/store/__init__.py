"""What the service keeps. The blob store holds the truth; all that is in Redis can be rebuilt from it."""
