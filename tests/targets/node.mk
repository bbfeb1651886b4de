# Node's addon. It follows targets.mk, which takes each C file for a program.

TARGETS := $(filter-out $(T)/addon,$(TARGETS))
$(call variant,addon.node,addon.c,gcc -O2 -fno-optimize-sibling-calls -shared -fPIC)
