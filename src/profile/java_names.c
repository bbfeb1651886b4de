#include "profile/java_names.h"

#include <glib.h>
#include <string.h>

static const char *const standard_packages[] = {
    "java.", "jdk.", "sun.", "javax.", "com.sun.", "kotlin.", "scala.", "clojure.", "groovy.", NULL,
};

static const char *const library_packages[] = {
    "akka.",
    "ch.qos.logback.",
    "com.amazonaws.",
    "com.datastax.",
    "com.fasterxml.",
    "com.github.benmanes.",
    "com.google.",
    "com.lmax.",
    "com.microsoft.sqlserver.",
    "com.mongodb.",
    "com.mysql.",
    "com.rabbitmq.",
    "com.squareup.",
    "com.zaxxer.",
    "feign.",
    "io.grpc.",
    "io.ktor.",
    "io.lettuce.",
    "io.micrometer.",
    "io.micronaut.",
    "io.netty.",
    "io.opentelemetry.",
    "io.quarkus.",
    "io.reactivex.",
    "io.undertow.",
    "io.vertx.",
    "jakarta.",
    "junit.",
    "kotlinx.",
    "net.bytebuddy.",
    "okhttp3.",
    "okio.",
    "oracle.",
    "org.apache.",
    "org.aspectj.",
    "org.bouncycastle.",
    "org.codehaus.",
    "org.eclipse.",
    "org.glassfish.",
    "org.gradle.",
    "org.h2.",
    "org.hibernate.",
    "org.jboss.",
    "org.jooq.",
    "org.junit.",
    "org.mariadb.",
    "org.mockito.",
    "org.postgresql.",
    "org.slf4j.",
    "org.springframework.",
    "org.sqlite.",
    "org.xnio.",
    "org.yaml.",
    "reactor.",
    "redis.clients.",
    "retrofit2.",
    "software.amazon.",
    NULL,
};

static bool is_in_any(const char *name, const char *const *packages)
{
    for (; *packages; packages++)
        if (g_str_has_prefix(name, *packages))
            return true;
    return false;
}

bool java_name_is_jdk(const char *name)
{
    return is_in_any(name, standard_packages) || java_name_is_hidden(name);
}

bool java_name_is_library(const char *name)
{
    return java_name_is_jdk(name) || is_in_any(name, library_packages);
}

bool java_name_is_hidden(const char *name)
{
    return strstr(name, "$$Lambda.") ||
           (g_str_has_prefix(name, "java.lang.invoke.") &&
            (strstr(name, ".LambdaForm$") || strstr(name, "$Holder.") || strstr(name, ".linkTo") ||
             g_str_has_suffix(name, ".invokeBasic")));
}
