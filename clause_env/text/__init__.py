"""The frozen encoder, its disk cache and the token counter."""
