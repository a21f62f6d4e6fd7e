/* For pycparser, which cannot read the real header. */
typedef unsigned long size_t;
#define NULL 0
