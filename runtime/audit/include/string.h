/* For pycparser, which cannot read the real header and needs no prototypes. */
