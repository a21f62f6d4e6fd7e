#ifndef BOARD_H
#define BOARD_H

/* Write to the debugger's console. */
void print(const char *text);

#endif
