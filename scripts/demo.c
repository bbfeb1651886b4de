/* A small program with one fault, for scripts/demo. Can you see it before stackshot does? */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    ORDER_COUNT = 30000,
};

typedef struct {
    char customer[24];
    long cents;
} Order;

static Order orders[ORDER_COUNT];

static int by_customer(const void *left, const void *right)
{
    return strcmp(((const Order *)left)->customer, ((const Order *)right)->customer);
}

static void add_order(int count, Order order)
{
    orders[count] = order;
    if (count % 20 == 19)
        qsort(orders, count + 1, sizeof(Order), by_customer);
}

static Order parse_order(long number)
{
    Order order = {.cents = number % 5000};
    snprintf(order.customer, sizeof order.customer, "customer-%ld", number * 7919 % 10007);
    return order;
}

static long total_cents(void)
{
    long total = 0;
    for (int i = 0; i < ORDER_COUNT; i++)
        total += orders[i].cents;
    return total;
}

int main(void)
{
    for (int i = 0; i < ORDER_COUNT; i++)
        add_order(i, parse_order(i));
    printf("%d orders, %ld cents\n", ORDER_COUNT, total_cents());
    return 0;
}
