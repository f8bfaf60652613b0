/* Only linked, never run. */

#define HBS_BARE_METAL
#include "hbs.h"

int main(void) { return hbs_boot(NULL, NULL, NULL, NULL) != HBS_OK; }
