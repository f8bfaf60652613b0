; The accelerator's microprogram. src/microcode/assembler.rs describes the syntax.
;
; Addresses count words. Memory is cut into slots of eight words, and a move from a slot waits until
; the result that is bound for it has arrived. That wait is most of the program's synchronisation.

; ---- Registers ----
.reg zero at link link2 link3 t u v     ; `at` is the assembler's; t, u and v do not survive a call
.reg mark                               ; the first word of a hash's padding
.reg variant context                    ; the command's variant bit; ARGS or KEY
.reg xmss n height leaves ends          ; leaves = 2^height; ends = the address after the last chain
.reg ots_bytes
.sha256
.reg node_bits
.keccak
.reg ahead                              ; the next leaf to hand to a core
.both
.reg leaf node width level              ; a node is numbered as in LMS; its level has `width` nodes
.reg left right sibling
.reg index record top hook at_node retain retained

; ---- The node memory ----
.equ CURRENT 0                          ; chain i ends in slot i; then slot 0 holds the node in hand
.equ KEY_RING 512                       ; 64 one-time public keys, from cores that make whole ones
.equ SCRATCH 2120
.equ RANDOMIZER 2128
.equ TAG 2136
.equ ARGS 2176
.equ PENDING 2240                       ; a left node for each level, while its sibling is built
.equ KEY 2496                           ; the signer's copy of the first four slots of ARGS
.equ STATE 2560                         ; the traversal state; its first word is its index
.equ ROOT 2568
.equ RECORDS 2576                       ; a record for each level, and then the retained nodes

; ---- ARGS and KEY ----
.equ SCHEME 0
.equ N 1
.equ W 2
.equ HEIGHT 3
.equ LAYER 4
.equ IDENTIFIER 8
.equ SEED 16
.equ PRF_KEY 24
.equ VALUE 32
.equ LEAF 40
.equ COUNT 41
.equ FLOOR 42
.equ DATA_ADDR 43
.equ DATA_LEN 44
.equ OTS_ADDR 45
.equ PATH_ADDR 46
.equ MESSAGE_INDEX_HI 47
.equ MESSAGE_INDEX_LO 48
.equ RANDOMIZER_ADDR 49

; ---- A level's record. Its first slot is the node on the authentication path. ----
.equ KEEP 8
.equ NEXT_NODE 16                       ; what the level's treehash has built
.equ STACKED 24                         ; the shared stack, which never has two nodes of one height
.equ URGENCY 32                         ; 31 less the treehash's lowest height; 0 once it is done
.equ NEXT_LEAF 33
.equ RECORD 40

; ---- A core's memory ----
.equ CORE_IV 0
.equ CORE_MIDSTATE 8
.equ CORE_STATE 16
.equ CORE_VALUE 24
.equ CORE_RIGHT 32
.equ CORE_ID 48
.equ CORE_ADDRESS 56

; ---- Values for ports ----
.equ HAS_SIGNER 4
.equ HAS_SPARE_CORE 8
.equ KEY_LOADED 1
.equ KEY_READY 2
.equ KEY_LOCKED 4
.equ KEY_DURABLE 8
.equ SEED_TO_END 0
.equ SEED_TO_DIGIT 1
.equ DIGIT_TO_END 2
.equ ALL_CORES 0
.equ DISPATCHER 1
