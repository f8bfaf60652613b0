; The accelerator's microprogram. src/assembler.rs describes the syntax.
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
.reg index record
.reg s0 s1 s2                           ; they survive a call; each routine names them in a `.scope`
.reg retain retained                    ; the retained nodes' address; the first node number beyond them

; ---- The node memory ----
.equ SLOT 8
.equ CURRENT 0                          ; chain i ends in slot i; then slot 0 holds the node in hand
.equ FIRST_BANK 8                       ; for the ends of two leaves at once. The two share no bit
.equ SECOND_BANK 1072
.equ BANK_WORDS 1048
.equ KEY_RING 512                       ; 64 one-time public keys, from cores that make whole ones
.equ KEY_RING_LEAVES 64
.equ SCRATCH 2120
.equ RANDOMIZER 2128
.equ TAG 2136                           ; an imported state's tag, or a message's last word
.equ ARGS 2176
.equ PENDING 2240                       ; a left node for each level, while its sibling is built
.equ KEY 2496                           ; the signer's copy of the first four slots of ARGS
.equ FIRST_UPDATE 2552                  ; the index after an imported state's; 0 for a state from BUILD
.equ STATE 2560                         ; the traversal state; its first word is its index
.equ ROOT 2568
.equ RECORDS 2576                       ; a record for each level, the retained nodes, and the left leaves

; The offsets within ARGS and KEY, such as HEIGHT and SEED, come from rtl/hbs.rdl. So do the values
; that are written Opcode.Hash and Fault.NoKey.

; ---- A level's record. Its first slot is the node on the authentication path. ----
.equ KEEP 8
.equ NEXT_NODE 16                       ; what the level's treehash has built
.equ STACKED 24                         ; the shared stack, which never has two nodes of one height
.equ URGENCY 32                         ; 31 less the treehash's lowest height; 0 once it is done
.equ NEXT_LEAF 33
.equ RECORD 40
.equ MOST_URGENT 31

; ---- A core's memory ----
.equ CORE_IV 0
.equ CORE_MIDSTATE 8
.equ CORE_STATE 16
.equ CORE_VALUE 24
.equ CORE_RIGHT 32
.equ CORE_ID 48
.equ CORE_ADDRESS 56
.equ CORE_WORDS 64
.equ LEAF_WORD 4                        ; in CORE_ID it is LMS's q, and in CORE_ADDRESS XMSS's leaf
.equ TREE_INDEX_WORD 6                  ; in CORE_ADDRESS

; ---- RFC 8554 ----
.equ LMS_PREFIX_BYTES 22                ; I, a 32-bit number and one of these four separators
.equ D_PBLC 0x8080
.equ D_MESG 0x8181
.equ D_LEAF 0x8282
.equ D_INTR 0x8383
.equ LMS_PREFIX_BITS 176
.equ RANDOMIZER_CHAIN 0xfffd            ; it and the two numbers above it derive secrets and no chain

; ---- RFC 8391, section 5.1, and SP 800-208, section 5 ----
.equ DOMAIN_H_MSG 2
.equ DOMAIN_PRF 3
.equ H_MSG_PREFIX_BYTES_N24 76          ; the domain, r, the root and the index
.equ H_MSG_PREFIX_BYTES_N32 128
.equ PRF_BITS_N24 480                   ; the domain, the key and 32 bytes
.equ PRF_BITS_N32 768

; ---- The hashes ----
.equ SHA256_BLOCK_BYTES 64
.equ SHAKE256_RATE_BYTES 136
.equ SPONGE_BYTES 200
.equ SPONGE_WORDS 50

; ---- Limits of the commands ----
.equ MOST_CHAINS 265
.equ MOST_JOINS 265
.equ MOST_LEAVES 65535
.equ L_TREE_WIDTH 128                   ; an L-tree fits into a tree with this many leaves
.equ WORD_BITS 32                       ; a shift counts modulo this

; ---- Values for ports ----
.equ OPCODE_MASK 15
.equ VARIANT_BIT 16
.equ MODE_N24 2                         ; the mode's lowest bit is set for XMSS
.equ MODE_W2 4
.equ MODE_W4 8
.equ MODE_W8 12
.equ STEP_TO 0x00ff                     ; a job has its chain's number above these two fields
.equ STEP_FROM 0xff00
.equ FROM_SEED 0xff00                   ; the seed stands before step 0
.equ HAS_SIGNER 4
.equ HAS_SPARE_CORE 8
.equ HAS_LANES 16                       ; such a build has a spare core too
.equ KEY_LOADED 1
.equ KEY_READY 2
.equ KEY_LOCKED 4
.equ KEY_DURABLE 8
.equ SEED_TO_END 0
.equ SEED_TO_DIGIT 1
.equ DIGIT_TO_END 2
.equ ALL_CORES 0
.equ DISPATCHER 1
