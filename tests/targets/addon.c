/* The addon of traced.js. It declares its part of Node-API, which is stable, to need no headers. */
#include <stddef.h>

typedef struct Env *Env;
typedef struct Value *Value;
typedef struct Call *Call;

int napi_get_cb_info(Env env, Call call, size_t *count, Value *arguments, Value *self, void **data);
int napi_call_function(Env env, Value self, Value function, size_t count, const Value *arguments,
                       Value *result);
int napi_create_function(Env env, const char *name, size_t length, Value (*body)(Env, Call),
                         void *data, Value *result);
Value napi_register_module_v1(Env env, Value exports);

__attribute__((noinline)) static Value call_back(Env env, Value self, Value function)
{
    Value result = NULL;
    napi_call_function(env, self, function, 0, NULL, &result); /* at:call_back */
    return result;
}

static Value enter_addon(Env env, Call call)
{
    Value self = NULL, function = NULL;
    napi_get_cb_info(env, call, &(size_t){1}, &function, &self, NULL);
    return call_back(env, self, function);
}

/* The module is one function, which calls its argument. */
Value napi_register_module_v1(Env env, Value exports)
{
    napi_create_function(env, NULL, 0, enter_addon, NULL, &exports);
    return exports;
}
