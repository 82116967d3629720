; chain.cl for `uint4` on Evergreen, as the plain chain that llc rewrites: 8 multiply-adds a round.
; Only the trans slot multiplies, so a group multiplies for one chain and adds for another.
.kernel chain
.stack_size 1
        ALU {
            MOV            R2.x, R0.x
         || MOV            R1.w, CB0[2].z          ; the rounds
            LSHR           R1.x, CB0[2].y, 2
        }
        LOOP_START_DX10 done
round:  ALU_BREAK {
            ADD_INT        R3.w, R4.w, R2.w
         || MULLO_INT      R4.x, R2.x, R3.x
            ADD_INT        R2.x, R4.x, R3.x
         || MULLO_INT      R4.y, R2.y, R3.y
            ADD_INT        R2.y, R4.y, R3.y
         || ADD_INT        R1.w, R1.w, -1
         || MULLO_INT      R4.z, R2.z, R3.z
            ADD_INT        R2.z, R4.z, R3.z
         || MULLO_INT      R4.w, R2.w, R3.w
            ADD_INT        R2.w, R4.w, R3.w
         || MULLO_INT      R4.x, R2.x, R3.x
            ADD_INT        R3.x, R4.x, R2.x
         || MULLO_INT      R4.y, R2.y, R3.y
            ADD_INT        R3.y, R4.y, R2.y
         || MULLO_INT      R4.z, R2.z, R3.z
            PRED_SETNE_INT _.y, R1.w, 0 update_exec
         || ADD_INT        R3.z, R4.z, R2.z
         || MULLO_INT      R4.w, R2.w, R3.w
        }
        LOOP_END round
done:   MEM_RAT_CACHELESS STORE_RAW R3.x, R1
        END
