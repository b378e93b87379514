"""Statements: what each source says about a picture, and the tags and fields that follow.

`claims` builds a statement's content, `precedence` settles conflicts between statements, and
`revision` changes a picture's statements when a source speaks again.
"""

from tagbridge.services.library.statements.stored import Keywords, keywords_of

__all__ = ["Keywords", "keywords_of"]
