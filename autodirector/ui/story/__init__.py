"""The Story panel."""
