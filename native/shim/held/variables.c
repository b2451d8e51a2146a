/* Notes which environment variables the server reads. Any code may call getenv, so this takes no lock and no memory. */
#include "../shim.h"

enum { VARIABLES_MAX = 256, NAME_BYTES = 128, VALUE_BYTES = 1024 };

static struct variable {
  char name[NAME_BYTES], value[VALUE_BYTES];
  bool is_set;
  atomic_bool is_ready;
} variables[VARIABLES_MAX];
static atomic_int count;

void variables_note(const char *name, const char *value) {
  for (int index = 0; index < smaller(count, VARIABLES_MAX); index++)
    if (variables[index].is_ready && strcmp(variables[index].name, name) == 0) return;
  int index = count < VARIABLES_MAX && strlen(name) < NAME_BYTES && !strpbrk(name, " \r\n") ? count++ : VARIABLES_MAX;
  if (index >= VARIABLES_MAX) return;
  strcpy(variables[index].name, name);
  if (value) memcpy(variables[index].value, value, strnlen(value, VALUE_BYTES - 1));
  variables[index].is_set = value != NULL;
  variables[index].is_ready = true;
}

char *variable_value(const char *name) {
  size_t length = strlen(name);
  char **entry = environ;
  while (entry && *entry && (strncmp(*entry, name, length) != 0 || (*entry)[length] != '=')) entry++;
  return entry && *entry && length > 0 ? *entry + length + 1 : NULL;
}

void variables_tell(void) {
  static int told;
  for (; told < smaller(count, VARIABLES_MAX) && variables[told].is_ready; told++) {
    const struct variable *variable = &variables[told];
    char digits[2 * VALUE_BYTES] = "";
    for (size_t index = 0; variable->value[index]; index++) sprintf(digits + 2 * index, "%02x", (unsigned char)variable->value[index]);
    channel_tell("variable %s%s%s\n", variable->name, variable->is_set ? " " : "", digits);
  }
}
