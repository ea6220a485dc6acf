"""From the text of a question to the anchors and text scores that an episode starts with."""
