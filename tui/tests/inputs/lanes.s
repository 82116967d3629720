; Lane i goes round the loop i / 4 times. On each trip odd lanes continue, and those with bit 1 set
; add 10 to the result. Lanes 8 and 9 are killed first.
.kernel lanes
.stack_size 2
        ALU {
            MOV            R2.x, 0
         || LSHR           R2.y, R0.x, 2
         || LSHR           R2.z, R0.x, 1
            LSHR           R3.x, CB0[2].y, 2
            ADD_INT        R3.x, R3.x, R0.x
            KILLE_INT      _.x, R2.z, 4
        }
        LOOP_START_DX10 done
trip:   ALU_BREAK {
            PRED_SETNE_INT _.x, R2.y, 0 update_exec
        }
        ALU_CONTINUE {
            ADD_INT        R2.y, R2.y, -1
         || AND_INT        R2.z, R0.x, 1
            PRED_SETE_INT  _.x, R2.z, 0 update_exec
        }
        ALU_PUSH_BEFORE {
            AND_INT        R2.w, R0.x, 2
            PRED_SETNE_INT _.x, R2.w, 0 update_exec
        }
        ALU_POP_AFTER {
            ADD_INT        R2.x, R2.x, 10
        }
        LOOP_END trip
done:   MEM_RAT_CACHELESS STORE_RAW R2.x, R3
        END
